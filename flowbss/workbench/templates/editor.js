// The text pane, through CodeMirror's own interface.
let library, marking, lineMarks = [];

async function editor() {
  const CodeMirror = await (library ??= import("nicegui-codemirror"));
  const pane = document.querySelector(".cm-editor");
  return [pane && CodeMirror.EditorView.findFromDOM(pane), CodeMirror];
}

const editorText = async () => (await editor())[0].state.doc.toString();

// Each mark is a class and a line's number.
async function markLines(given = lineMarks) {
  lineMarks = given;
  const [view, { Compartment, Decoration, EditorView, StateEffect }] = await editor();
  if (!view) return;
  const marked = EditorView.decorations.compute(["doc"], ({ doc }) => {
    const start = (line) => doc.line(Math.min(line, doc.lines)).from;
    return Decoration.set(given.map(([name, line]) => Decoration.line({ class: name }).range(start(line))), true);
  });
  marking ??= new Compartment();
  const isThere = marking.get(view.state);
  view.dispatch({ effects: isThere ? marking.reconfigure(marked) : StateEffect.appendConfig.of(marking.of(marked)) });
}
