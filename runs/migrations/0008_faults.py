import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0007_callers"),
        ("tenants", "0004_delete_leftover"),
    ]

    operations = [
        migrations.CreateModel(
            name="MergeFault",
            fields=[
                ("error", models.TextField()),
                ("since", models.FloatField()),
                ("attempts", models.IntegerField()),
                ("retry_at", models.FloatField()),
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
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="run",
            name="awaits_rebuild",
            field=models.BooleanField(default=False),
        ),
    ]
