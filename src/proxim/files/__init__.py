"""Files in and out: tables as people save them, and results in the formats that other tools read."""
