import pytest

from pitfalls.app.dashboard.page_wording import for_a_page


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "not scored (--map component=COLUMN changes that)",
            "not scored (component=COLUMN in “Map of fields” changes that)",
        ),
        ("--model, --tag", "“Model”, “Tags”"),
        ("Add the truth with: pitfalls import PATH --truth FILE", "Add the truth on the Data page."),
        ("You can still write a lesson: pitfalls lessons add TEXT", "You can still write a lesson."),
        ("Skipped a--map and --names.json", "Skipped a--map and --names.json"),
    ],
)
def test_a_page_names_its_fields_and_no_flag(said, shown):
    assert for_a_page(said) == shown
