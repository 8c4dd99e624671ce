"""Why rows were skipped, in the user's words."""

import shlex
from collections import Counter
from dataclasses import dataclass, field

from ubp_dagster.errors import UserError
from ubp_dagster.reading.formats import AMOUNTS
from ubp_dagster.reading.staging import IMPLAUSIBLE, UNKNOWN_EVENT, UNREAD, Staged
from ubp_dagster.reading.summary import Unparsed

_NAMES_SHOWN = 30
_TIME_MEND = "Give its format, as in --time-format '%d/%m/%Y %H:%M' (or --time-format excel for day numbers)"
_NUMBER_MEND = "Mend the value, name another column with --column {role}=NAME or the decimal mark with --decimal"
# By the reason that staging gave the row: the role at fault, the reason shown and the mend.
_UNPARSED = {
    "no time": ("time", "no time", "Name another column with --column time=NAME"),
    UNREAD + "time": ("time", "unreadable time", _TIME_MEND),
    **{UNREAD + role: (role, f"unreadable {role}", _NUMBER_MEND.format(role=role)) for role in AMOUNTS},
}


@dataclass
class Accounts:
    skipped: Counter[str] = field(default_factory=Counter)
    unparsed: list[Unparsed] = field(default_factory=list)
    unknown_events: Counter[str] = field(default_factory=Counter)
    unsplit: int = 0  # lines that never became rows

    @classmethod
    def of(cls, staged: list[Staged]) -> "Accounts":
        accounts = cls()
        for table in staged:
            accounts._add_lines(table)
            accounts._add_rows(table)
        names = sorted(accounts.unknown_events.items(), key=lambda pair: (-pair[1], pair[0]))
        for rank, (name, rows) in enumerate(names):
            accounts.skipped[f'unknown event "{name}"' if rank < _NAMES_SHOWN else "other unknown events"] += rows
        return accounts

    def nothing_usable(self, staged: list[Staged]) -> UserError:
        """The error for data without a single event, which names the commonest cause."""
        mapped = max(staged, key=lambda table: sum(skipped.rows for skipped in table.skipped)).mapped
        label, reasons = mapped.table.label, (+self.skipped).most_common()
        if not reasons:
            return UserError(f"{label}: has a header and no rows.")
        if self.unparsed:
            worst = max(self.unparsed, key=lambda failure: failure.rows)
            return UserError(f"{worst}, and no row is usable.\n{worst.mend}.")
        if self.unknown_events and "event" in mapped.columns:
            [(name, _)] = self.unknown_events.most_common(1)
            return UserError(
                f'{label}: no value in column "{mapped.columns["event"].name}", such as "{name}", is a known event.\n'
                f"Say what each means, as in --event {shlex.quote(f'{name}=product_buy')}, "
                "or name another column with --column event=NAME, or none with --column event=."
            )
        strays = [skipped.example for table in staged for skipped in table.skipped if skipped.reason == IMPLAUSIBLE]
        if strays:
            return UserError(
                f'{label}: "{strays[0]}" in column "{mapped.columns["time"].name}" is no date from 1980 to 2069.\n'
                f"{_TIME_MEND}."
            )
        summary = ", ".join(f"{reason} ({rows:,})" for reason, rows in reasons)
        return UserError(
            f'{label}: no row is usable: {summary}.\nClients were read from "{mapped.columns["client"].name}"; '
            "name other columns with --column ROLE=NAME."
        )

    def _add_lines(self, table: Staged) -> None:
        blank, malformed, example = table.malformed
        self.unsplit += blank + malformed
        self.skipped.update({"empty row": blank, "line doesn't fit the header": malformed})
        if malformed:
            mend = "Give each line as many fields as the header, quoting those that hold the delimiter"
            label = table.mapped.table.label
            self.unparsed.append(Unparsed(file=label, column=None, example=example, mend=mend, rows=malformed))

    def _add_rows(self, table: Staged) -> None:
        for skipped in table.skipped:
            if skipped.reason == UNKNOWN_EVENT:
                self.unknown_events[str(skipped.example)] += skipped.rows
            elif skipped.reason in _UNPARSED:
                role, reason, mend = _UNPARSED[skipped.reason]
                self.skipped[reason] += skipped.rows
                label, column = table.mapped.table.label, table.mapped.columns[role].name
                example = " ".join((skipped.example or "").split())
                self.unparsed.append(Unparsed(file=label, column=column, example=example, mend=mend, rows=skipped.rows))
            else:
                self.skipped[skipped.reason] += skipped.rows
