"""The store feeds itself: from files as they come, from an OTLP exporter, or from a tracing server."""
