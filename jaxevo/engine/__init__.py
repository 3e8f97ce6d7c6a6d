"""What runs the work, whatever it is: host loops and threads, devices, chunks and compiling."""
