import django.db.models.deletion
from django.db import migrations, models

# The runs that are stored now may hold callers whom they did not record.
START_BACKFILLS = """
    INSERT INTO privacy_callerbackfill (tenant_id, after_run, last_run)
    SELECT tenant_id, 0, max(id) FROM runs_run WHERE tenant_id IN (SELECT id FROM tenants_tenant) GROUP BY tenant_id
"""


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0007_callers"),
        ("privacy", "0001_initial"),
        ("tenants", "0004_delete_leftover"),
    ]

    operations = [
        migrations.CreateModel(
            name="CallerBackfill",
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
                ("after_run", models.BigIntegerField(default=0)),
                ("last_run", models.BigIntegerField()),
            ],
        ),
        migrations.RunSQL(START_BACKFILLS),
    ]
