"""These tables keep their rows, and the first migrations of other apps take them over."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_audit_viewed")]

    operations = [
        migrations.AlterModelTable("Erasure", "privacy_erasure"),
        migrations.AlterModelTable("RedactionJob", "privacy_redactionjob"),
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel("Erasure"), migrations.DeleteModel("RedactionJob")]
        ),
    ]
