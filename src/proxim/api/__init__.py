"""The verbs. They are thin: options are read, rows go through a pipeline, and the engine fills a result."""
