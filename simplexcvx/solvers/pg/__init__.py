"""The projected gradient method."""
