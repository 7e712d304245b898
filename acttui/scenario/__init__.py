"""What a run is asked to be: settings, changes, expectations and lessons."""
