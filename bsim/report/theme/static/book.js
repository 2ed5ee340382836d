// Paper has no folds, so a printout shows the solutions.
addEventListener("beforeprint", () => {
  for (const solution of document.querySelectorAll("details:not(.hide)")) solution.open = true;
});

// On a phone, a link to a heading of this page would leave the menu open over it.
addEventListener("click", (event) => {
  if (event.target.closest(".sidebar-tree a")) document.getElementById("__navigation").checked = false;
});

// The book's spelling is British. Sphinx's search calls this function if there is one.
function splitQuery(query) {
  return query
    .replace(/\b(neighb|col|behavi|fav|lab)or/gi, "$1our")
    .replace(/(\w{3}[iy])z(e|ation|ing)/gi, "$1s$2")
    .replace(/\bcenter(ed|s)?\b/gi, "centre")
    .replace(/\bcatalogs?\b/gi, "catalogue")
    .replace(/\b(model|label)(ed|ing)\b/gi, "$1l$2")
    .replace(/\bgray\b/gi, "grey")
    .split(/[^\p{Letter}\p{Number}_]+/u)
    .filter(Boolean);
}
