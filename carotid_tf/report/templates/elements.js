// Building the page. Text goes in as text, never as markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const words = (code) => code.replaceAll("_", " ");

function loadScript(path) {
  return new Promise((resolve, reject) => {
    const script = element("script", { src: path });
    script.onload = () => resolve(script.remove());
    script.onerror = () => reject(new Error(`${path} is missing. Copy the whole report folder, or run segment --report again.`));
    document.head.append(script);
  });
}

// What there is to say of a scan, as list items: its failure, flags and outliers, each with its sentence.
function remarks(scan) {
  const remark = (kind, title, text) => element("li", { class: kind }, element("b", {}, title), text ? `: ${text}` : "");
  if (scan.failure) return [remark("failed", "failed", scan.failure)];
  return [
    ...scan.flags.map((flag) => remark("flag", words(flag), scan.sentences[flag])),
    ...Object.values(scan.outliers).map((text) => remark("outlier", "outlier", text)),
    ...(scan.edited ? [remark("edited", "edited", "The mask has changed since segment wrote it.")] : []),
  ];
}
