"""SQL with ICU collations, on a server that may have been built without them."""

import re

from support.cluster import Connection

ICU_DEFINITION = re.compile(r"\(provider = icu,[^)]*\)")
ICU_ROOT = '"und-x-icu"'


def has_icu(connection: Connection) -> bool:
    """From 16 the catalog lists one ICU collation even without."""
    query = "select from pg_collation where collname = 'und-x-icu'"
    return connection.execute(query).rowcount > 0


def portable(connection: Connection, script: str) -> str:
    """Without ICU, such collations become "C", so that the rest can still run."""
    if "icu" not in script or has_icu(connection):
        return script
    return ICU_DEFINITION.sub('from "C"', script).replace(ICU_ROOT, '"C"')
