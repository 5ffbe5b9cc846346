from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(
                condition=models.Q(("action__endswith", ".viewed")),
                fields=["tenant", "details", "at"],
                name="audit_viewed",
            ),
        ),
    ]
