"""The one reading step: a shop's files or frames become canonical events, with every row accounted for."""
