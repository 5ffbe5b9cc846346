"""Everything that pages, REST and streams read, as plain data. Content is withheld from viewers here and only here."""
