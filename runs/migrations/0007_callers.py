import django.db.models.deletion
from django.db import migrations, models

# Each run knew only the caller that it shows. A background job finds the others in its content.
SHOWN_CALLERS = """
    INSERT INTO runs_runcaller (run_id, key, shown_key, trace)
    SELECT id, user_key, user_key, 0 FROM runs_run WHERE user_key IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_block_format_and_rebuilds"),
        ("tenants", "0004_delete_leftover"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasedCaller",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant_id",
                        "name_key",
                        "caller_key",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name_key", models.BigIntegerField()),
                ("caller_key", models.BigIntegerField()),
                ("erased_at", models.FloatField()),
                ("was_shared", models.BooleanField()),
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
            name="RunCaller",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField(db_index=True)),
                ("shown_key", models.BigIntegerField(db_index=True)),
                ("trace", models.BigIntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="callers",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="run_user",
        ),
        migrations.AddIndex(
            model_name="runcaller",
            index=models.Index(fields=["run", "key", "trace"], name="caller_mention"),
        ),
        migrations.RunSQL(SHOWN_CALLERS),
    ]
