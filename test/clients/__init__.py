"""An ORM's own statements, through a connection pooler."""
