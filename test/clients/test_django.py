"""Django gets stock's rows through PgBouncer, with prepared statements and cursors."""

from types import SimpleNamespace

import pytest

from support.cluster import SUPERUSER
from test.clients.pooler import POOLER_PORT, pooler

pytestmark = pytest.mark.packages

# Past the fifth run, a prepared statement may get a generic plan.
RUNS = 7


def define_models():
    from django.db import models

    class Customer(models.Model):
        country = models.CharField(max_length=2, null=True)
        profile = models.JSONField()

        class Meta:
            app_label = "clients"

    class Order(models.Model):
        customer = models.ForeignKey(Customer, models.CASCADE, related_name="orders")
        total = models.DecimalField(max_digits=12, decimal_places=2)
        created = models.DateTimeField()

        class Meta:
            app_label = "clients"

    return SimpleNamespace(Customer=Customer, Order=Order)


@pytest.fixture(scope="module")
def shop(cluster, database):
    import django
    from django.conf import settings

    default = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": str(cluster.socket_directory),
        "PORT": POOLER_PORT,
        "NAME": database,
        "USER": SUPERUSER,
        "OPTIONS": {"server_side_binding": True, "prepare_threshold": 0},
    }
    other = default | {"OPTIONS": {}}
    settings.configure(
        DATABASES={"default": default, "other": other},
        INSTALLED_APPS=["test.clients"],
        TIME_ZONE="Europe/Berlin",
    )
    django.setup()
    from django.db import connection, connections

    shop = define_models()
    with pooler(cluster):
        with connection.schema_editor() as editor:
            editor.create_model(shop.Customer)
            editor.create_model(shop.Order)
        with cluster.connect(database) as direct:
            direct.execute("""create extension join_accel;
                insert into clients_customer select g, nullif(chr(65 + g % 9), 'C'),
                    jsonb_build_object('source', 's' || g % 4)
                from generate_series(1, 5000) g;
                insert into clients_order (id, total, created, customer_id)
                select g, g * 37 % 9973 / 100.0,
                    timestamptz '2024-01-01' + g * interval '7 min',
                    1 + g::int8 * g % 4500
                from generate_series(1, 60000) g; analyze""")
        yield shop
        connections.close_all()


def reports(shop):
    """Each takes the name of a database connection, and returns all of its results."""
    from django.contrib.postgres.aggregates import ArrayAgg
    from django.db.models import (
        Avg,
        Count,
        Exists,
        F,
        OuterRef,
        Prefetch,
        Q,
        Subquery,
        Sum,
        Window,
    )
    from django.db.models.functions import RowNumber, TruncMonth

    customers, orders = shop.Customer.objects.order_by("id"), shop.Order.objects
    own = orders.filter(customer=OuterRef("pk"))
    newest = Window(RowNumber(), partition_by=F("customer"), order_by="-created")

    def prefetched(using, queryset):
        wanted = customers.using(using).filter(id__lte=2000)
        found = wanted.prefetch_related(Prefetch("orders", queryset, to_attr="found"))
        return [(each.id, [order.id for order in each.found]) for each in found]

    querysets = {
        "months": orders.values(month=TruncMonth("created"))
        .annotate(n=Count("customer", distinct=True), revenue=Sum("total"))
        .order_by("month"),
        "countries": customers.values("country", "profile__source")
        .annotate(
            mean=Avg("orders__total"), n=Count("id", filter=Q(orders__total__gt=50))
        )
        .order_by("country", "profile__source"),
        "idle": customers.exclude(Exists(own.filter(total__gt=90))).values("id"),
        "latest": customers.annotate(
            last=Subquery(own.order_by("-created").values("total")[:1])
        )
        .filter(orders__total__gt=99)
        .values("id", "last"),
        "newest": orders.annotate(n=newest).filter(n=1).order_by("id").values("id"),
        "lists": orders.values("customer__country")
        .annotate(ids=ArrayAgg("id", filter=Q(total__lt=1), order_by="id"))
        .order_by("customer__country"),
    }
    streamed = orders.values("customer__country", "customer").annotate(Sum("total"))
    return {
        **{n: lambda using, q=q: list(q.using(using)) for n, q in querysets.items()},
        "prefetch": lambda using: prefetched(using, orders.order_by("total", "id")),
        "sliced_prefetch": lambda using: prefetched(using, orders.order_by("-id")[:2]),
        "cursor": lambda using: list(
            streamed.using(using).order_by("total__sum", "customer").iterator(500)
        ),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("months", "countries", "idle", "latest", "newest", "lists"),
        *("prefetch", "sliced_prefetch", "cursor"),
    ],
)
def test_report(shop, connection, name):
    from django.db import connections, transaction

    def count_accelerated():
        query = """select accelerated from join_accel_stats
            where datname = current_database()"""
        return connection.execute(query).fetchone()[0]

    report = reports(shop)[name]
    before = count_accelerated()
    with transaction.atomic("other"), connections["other"].cursor() as cursor:
        cursor.execute("set local join_accel.enabled = off")
        expected = report("other")
    assert expected
    assert count_accelerated() == before

    for _ in range(RUNS):
        with transaction.atomic():
            assert report("default") == expected
    assert count_accelerated() > before
    if name != "cursor":
        with connections["other"].cursor() as cursor:
            cursor.execute(
                "select max(generic_plans + custom_plans) from pg_prepared_statements"
            )
            assert cursor.fetchone()[0] >= RUNS
