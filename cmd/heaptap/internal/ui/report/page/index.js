// Starts the pages of `heaptap serve` that are not reports: the list of JVMs, and the page for a missing one.

function startIndex() {
  let shown = byId("content").innerHTML;
  followTheme();
  showTimes();
  showLiveStatus();
  setInterval(showTimes, 1000);
  if (!document.getElementById("live")) return;

  keepCurrent(async () => {
    const content = (await fetchPage(new URL(location.href)))?.getElementById("content");
    if (!content || content.innerHTML === shown || readerIsBusy()) return;
    shown = content.innerHTML;
    keepingPlace(() => {
      byId("content").replaceWith(content);
      showTimes();
    });
  });
}

startIndex();
