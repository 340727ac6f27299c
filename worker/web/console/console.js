// Every page works without this: times are then in UTC, and All marks its rows by style alone.
"use strict";

// The server writes all times and the chart's days, so it is told the reader's zone.
{
  const page = document.documentElement;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const isKept = () => document.cookie.split("; ").includes(`pressrelay_zone=${zone}`);
  if (zone && !isKept()) {
    const folder = new URL(".", document.currentScript.src).pathname;
    document.cookie = `pressrelay_zone=${zone}; path=${folder}; max-age=31536000; samesite=lax`;
    // Only a page that a GET made names its zone. With cookies refused it would reload for ever.
    if (page.dataset.zone && page.dataset.zone !== zone && isKept()) location.reload();
  }
}

document.addEventListener("change", ({ target }) => {
  const all = target.form?.querySelector('[type="checkbox"][name="all"]');
  if (!all) return;
  const rows = [...target.form.querySelectorAll('[type="checkbox"][name="id"]')];
  if (target === all) rows.forEach((row) => (row.checked = all.checked));
  // All reaches beyond this page, so ticking each row never ticks it.
  else all.checked = false;
  all.indeterminate = !all.checked && rows.some((row) => row.checked);
});
