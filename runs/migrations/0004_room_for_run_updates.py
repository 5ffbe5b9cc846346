from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_last_said")]

    # Every drain saves its runs again. A new version that fits in the same page needs no new index entries.
    operations = [migrations.RunSQL("ALTER TABLE runs_run SET (fillfactor = 75)")]
