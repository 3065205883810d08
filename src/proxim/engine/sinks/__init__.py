"""Where finished values go while they are still in cache. Sinks know nothing of the measure."""
