"""What the timings share: isolation, processes, clients, a scripted model, sampling and the table."""
