from django.db import migrations


class Migration(migrations.Migration):
    """Postgres would try to compress each encrypted body, which cannot succeed."""

    dependencies = [("telemetry", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "ALTER TABLE telemetry_post ALTER sealed_body SET STORAGE EXTERNAL",
            "ALTER TABLE telemetry_post ALTER sealed_body SET STORAGE EXTENDED",
        )
    ]
