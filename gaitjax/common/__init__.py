"""What every other package needs: errors, limits, storage and plugins."""
