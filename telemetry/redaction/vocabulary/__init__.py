"""The words that redaction knows, in English, Spanish, French, German and Hindi (Devanagari and romanised)."""
