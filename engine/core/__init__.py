"""What every room needs: units, errors, tasks, threads, caches and statistics."""
