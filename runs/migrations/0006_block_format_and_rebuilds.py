import django.db.models.deletion
from django.db import migrations, models

# The log of a large run was deleted after its row. Any that a killed sweep left behind goes now.
FINISH_DELETIONS = [
    f"DELETE FROM runs_{table} WHERE run_id = ANY (ARRAY(SELECT run_id FROM tenants_leftover))"
    for table in ("block", "eventkey", "turn", "words")
]


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_move_models"),
        ("tenants", "0003_move_models"),
    ]

    operations = [
        migrations.RunSQL(FINISH_DELETIONS),
        migrations.CreateModel(
            name="Rebuild",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="block",
            name="format",
            field=models.SmallIntegerField(db_default=1),
        ),
        migrations.AlterField(
            model_name="rollup",
            name="series",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="%(class)ss",
                to="runs.series",
            ),
        ),
        migrations.CreateModel(
            name="LabelValue",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant_id",
                        "month",
                        "label",
                        "key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("month", models.IntegerField()),
                ("label", models.TextField()),
                ("key", models.BigIntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RebuiltRollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "series_id",
                        "step",
                        "start",
                        "kept",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("start", models.BigIntegerField()),
                ("count", models.BigIntegerField()),
                ("sum", models.FloatField()),
                ("step", models.IntegerField()),
                ("kept", models.BooleanField()),
                ("packed_sketch", models.BinaryField()),
                (
                    "series",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="%(class)ss",
                        to="runs.series",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
