import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("telemetry", "0002_sealed_bodies"),
        ("tenants", "0003_move_models"),
    ]

    operations = [
        migrations.CreateModel(
            name="DrainFault",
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
                ("error", models.TextField()),
                ("since", models.FloatField()),
                ("attempts", models.IntegerField()),
                ("retry_at", models.FloatField()),
                (
                    "post",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="telemetry.post",
                    ),
                ),
            ],
        ),
    ]
