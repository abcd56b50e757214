"""What ties the other packages together: preparing, training, evaluating and sweeping."""
