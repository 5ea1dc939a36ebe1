"""Re-derives a certificate from weights. Nothing here imports a construction."""
