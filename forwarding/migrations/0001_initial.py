"""The tables exist already: see `alerts.migrations.0002_move_models`."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0002_move_models"),
        ("runs", "0005_move_models"),
        ("tenants", "0003_move_models"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Forwarder",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("sealed_endpoint", models.BinaryField()),
                        ("sealed_headers", models.BinaryField(null=True)),
                        ("since", models.FloatField()),
                        ("change_id", models.BigIntegerField(default=0)),
                        ("noticed_at", models.FloatField(default=0)),
                        ("due_at", models.FloatField(default=0)),
                        ("leased_until", models.FloatField(default=0)),
                        ("failures", models.IntegerField(default=0)),
                        ("last_error", models.TextField(null=True)),
                        ("last_error_at", models.FloatField(null=True)),
                        ("last_sent_at", models.FloatField(null=True)),
                        ("spans_sent", models.BigIntegerField(default=0)),
                        ("spans_rejected", models.BigIntegerField(default=0)),
                        (
                            "tenant",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="forwarder",
                                to="tenants.tenant",
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="ForwardedRun",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("seq", models.IntegerField(db_default=0)),
                        ("due_at", models.FloatField(null=True)),
                        ("refusals", models.IntegerField(db_default=0)),
                        ("trace_id", models.CharField(null=True)),
                        ("root_id", models.CharField(null=True)),
                        (
                            "run",
                            models.ForeignKey(
                                db_constraint=False,
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="forwarded",
                                to="runs.run",
                            ),
                        ),
                        (
                            "forwarder",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="runs",
                                to="forwarding.forwarder",
                            ),
                        ),
                    ],
                    options={
                        "indexes": [
                            models.Index(
                                condition=models.Q(("due_at__isnull", False)),
                                fields=["forwarder", "due_at"],
                                name="forward_due",
                            )
                        ],
                        "constraints": [models.UniqueConstraint(fields=("run",), name="forwarded_once")],
                    },
                ),
            ]
        )
    ]
