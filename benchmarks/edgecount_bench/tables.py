"""The former home of `Row.cost`."""

from operator import attrgetter

cost = attrgetter("cost")
