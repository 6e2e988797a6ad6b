// Takes the place of dygraphs in a build that lacks it, and says why the line charts are missing.

for (const figure of document.querySelectorAll('[data-chart=time], [data-chart=tags]')) {
  const note = document.createElement('p');
  note.className = 'faint';
  note.textContent = 'This chart needs dygraphs, which this build of vkpool lacks. ' +
      'Build it with libjs-dygraphs installed, or open a --timeline in Perfetto.';
  figure.replaceWith(note);
}
