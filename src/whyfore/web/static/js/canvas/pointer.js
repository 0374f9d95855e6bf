// Editing with a mouse or a finger.

import { byId, grown, h, placeAt } from "../dom.js";
import { moveNode } from "../edits.js";
import { icon } from "../icons.js";
import { add, aimAt, choice, choose, connectTo, rename } from "./choice.js";
import { cy } from "./picture.js";

const markFor = ({ shiftKey }) => (shiftKey ? "<->" : "->");

export function listenToPointer() {
  // Cytoscape drops the focus on every press, and the keys need it.
  cy.on("tapstart", () => byId("canvas").focus({ focusVisible: false }));
  cy.on("tap", ({ target, originalEvent }) => {
    if (choice.connecting && target !== cy) connectTo(target, markFor(originalEvent));
    else if (target !== cy && choice.scene.onTap?.(target.data())) choose(null);
    else choose(target !== cy && choice.scene.editable ? target.id() : null);
  });
  cy.on("dbltap", ({ target, renderedPosition }) => {
    if (!choice.scene.editable) return;
    if (target === cy) add(renderedPosition);
    else if (target.isNode() && !choice.scene.onTap) rename(target);
  });
  cy.on("dragfree", "node", ({ target }) => {
    const { x, y } = target.position();
    if (choice.scene.editable) moveNode(target.data("name"), () => [x, y]);
  });
  mountHandle();
}

/** A knob on the node under the pointer. Dragging it to another node draws an edge. */
function mountHandle() {
  const title = "Drag to another node to draw an edge; with Shift, a hidden common cause";
  const handle = h("button", { id: "handle", hidden: true, title, tabIndex: -1 }, icon("arrow"));
  const band = grown(["svg", { id: "band" }, []]);
  byId("overlay").prepend(band, handle);
  let from = null;
  let dragging = false;

  cy.on("mouseover", "node", ({ target }) => {
    if (!choice.scene.editable || dragging || target.grabbed()) return;
    from = target;
    const { x, y } = target.renderedPosition();
    placeAt(handle, { x: x + target.renderedWidth() / 2 + 4, y });
    handle.hidden = false;
  });
  const hide = () => (handle.hidden = !dragging);
  cy.on("viewport position remove", hide);
  byId("stage").addEventListener("pointerleave", hide);
  cy.on("mousemove", ({ target }) => target === cy && !handle.matches(":hover") && hide());

  handle.onpointerdown = (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
    dragging = true;
    choose(from.id());
  };
  handle.onpointermove = (event) => {
    if (!dragging) return;
    const [start, end] = [from.renderedPosition(), onStage(event)];
    const x1 = start.x + from.renderedWidth() / 2;
    band.replaceChildren(
      grown(["line", { x1, y1: start.y, x2: end.x, y2: end.y }, []], band.namespaceURI),
    );
    const aim = nodeAt(end).id() ?? null;
    if (aim !== choice.aim) aimAt(aim);
  };
  handle.onlostpointercapture = (event) => {
    dragging = false;
    hide();
    band.replaceChildren();
    connectTo(nodeAt(onStage(event)), markFor(event));
    byId("canvas").focus({ focusVisible: false });
  };
}

export function onStage({ clientX, clientY }) {
  const { left, top } = byId("canvas").getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

function nodeAt({ x, y }) {
  return cy
    .nodes()
    .filter((node) => {
      const { x1, x2, y1, y2 } = node.renderedBoundingBox();
      return x1 <= x && x <= x2 && y1 <= y && y <= y2;
    })
    .last();
}
