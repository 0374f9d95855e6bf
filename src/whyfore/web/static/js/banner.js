// What the user must know in every view: that the server has stopped, or what became of their work.

import { reconnect } from "./api.js";
import { byId, fill, h, toast } from "./dom.js";
import { moveTo } from "./keeping.js";
import { button, field, iconButton, notice } from "./parts.js";
import { state, update, watch } from "./state.js";
import { saveStudy } from "./studyfile.js";

const ADDRESS = /http:\/\/(127\.0\.0\.1|localhost):\d+\/[0-9a-f]+\//;

function stopped() {
  const input = h("input", { spellcheck: false });
  const go = () => {
    const [address] = input.value.match(ADDRESS) ?? [];
    if (address) moveTo(address);
    else toast("Paste the whole address that whyfore serve printed.");
  };
  input.onkeydown = ({ key }) => {
    if (key === "Enter") go();
  };
  return notice(
    "warning",
    "The workbench has stopped",
    "Your work is kept. Run “whyfore serve” again, and this tab follows. If it does not, paste the new address here.",
    h("div.row", field("New address", input), button("Go on", go)),
    h(
      "div.row",
      button("Try again", reconnect, "small"),
      button("Save the study", saveStudy, "small"),
    ),
  );
}

function told({ text, label, act }) {
  const close = () => update({ message: null });
  const action =
    act &&
    h(
      "div.row",
      button(label, () => (close(), act()), "small"),
    );
  const element = notice("info", null, text, action);
  element.append(iconButton("close", "Hide this message", close));
  return element;
}

export function mountBanner() {
  const show = () =>
    fill(byId("banner"), state.offline && stopped(), state.message && told(state.message));
  byId("banner").setAttribute("role", "status");
  watch((changed) => changed("offline", "message") && show());
  show();
}
