// Brings what is on the page in line with new HTML. What has not changed stays, with its scroll position and focus.

function patch(target, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(target, template.content);
}

function patchChildren(target, wanted) {
  const present = [...target.childNodes];
  const fresh = [...wanted.childNodes];
  for (const [position, node] of fresh.entries()) {
    if (position < present.length) patchNode(present[position], node);
    else target.append(node);
  }
  for (const node of present.slice(fresh.length)) node.remove();
}

function patchNode(node, wanted) {
  if (node.nodeName !== wanted.nodeName) {
    node.replaceWith(wanted);
  } else if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
  } else if (["key", "place", "control"].some((name) => node.dataset[name] !== wanted.dataset[name])) {
    node.replaceWith(wanted);
  } else if (node.dataset.key === undefined && !node.isEqualNode(wanted)) {
    patchAttributes(node, wanted);
    patchChildren(node, wanted);
  }
}

function patchAttributes(node, wanted) {
  // Whether a fold is open is up to the user, for as long as it is the same fold.
  const isSameFold = node.nodeName === "DETAILS" && node.firstChild?.textContent === wanted.firstChild?.textContent;
  if (isSameFold) wanted.open = node.open;
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}
