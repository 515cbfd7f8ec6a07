"""From coded articles to events: who did what, where and when."""
