"""The SQL examples of the manual run, and those that promise our nodes show them."""

import re

import pytest

from support.installation import REPOSITORY

EXAMPLE = re.compile(r"^```sql\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Its example names other servers; test/shards sets those up.
NEEDS_SHARDS = "shards.md"
PAGES = [
    page
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
    if EXAMPLE.search(page.read_text()) and page.name != NEEDS_SHARDS
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(cluster, page):
    text = page.read_text()
    examples = "".join(EXAMPLE.findall(text))
    printed = ""
    with cluster.database() as name, cluster.connect(name) as connection:
        if "CREATE EXTENSION" not in examples:
            connection.execute("create extension join_accel")
        for statement in re.sub(r"--.*", "", examples).split(";")[:-1]:
            cursor = connection.execute(statement)
            printed += str(cursor.fetchall()) if cursor.description else ""

    if "EXPLAIN" in examples and "Custom Scan (Accel" in text:
        assert "Custom Scan (Accel" in printed
    for node in re.findall(r"Custom Scan \(Accel\w+\)", text):
        assert node in printed or "EXPLAIN" not in examples
