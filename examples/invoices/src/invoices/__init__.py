"""Totals an invoice, and writes it as text or CSV."""
