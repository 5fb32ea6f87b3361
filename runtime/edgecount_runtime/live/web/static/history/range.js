// Ranges of the site's calendar days, `{ from, to }`, each written like 2027-03-28.

const DAY_MS = 86_400_000;

export const daysLater = (date, days) =>
  new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
export const dayCount = ({ from, to }) => (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;
