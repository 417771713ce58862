from tests.app.judged import add
from tests.judge_replies import reply
from tests.model_server import ModelServer, Response


def test_a_schema_that_is_given_up_is_said_so(store, cli):
    add(store)
    with ModelServer(lambda r: Response("No json_schema here", 400) if "response_format" in r else reply(r)) as server:
        said = cli("classify", "--judge", "local", "--api-base", server.url).stderr
    assert "local was asked without the schema" in said
