import { Keyboard, X } from "lucide-preact";
import { useRef } from "preact/hooks";
import { useKeys } from "../lib/hooks";
import { IconButton } from "../ui/Controls";

export const MOD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const KEYS = [
  ["Search every run", MOD, "K"],
  ["Filter or search this page", "/"],
  ["Next, previous row or step", "j", "k"],
  ["Open or close the step's tool calls", "o"],
  ["Next, previous failed call", "e", "E"],
  ["Next, previous match in a run", "n", "N"],
  ["First, last step", "g", "G"],
  ["Next, previous run of the table", "]", "["],
  ["Run the SQL", MOD, "Enter"],
  ["This list", "?"],
] as const;

export function Shortcuts() {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  useKeys({ "?": open });
  return (
    <>
      <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={open} />
      <dialog ref={dialog} class="card shortcuts" aria-label="Keyboard shortcuts">
        <header>
          <h2 class="grow">Keyboard shortcuts</h2>
          <IconButton icon={X} label="Close" onClick={() => dialog.current?.close()} />
        </header>
        <dl>
          {KEYS.map(([action, ...keys]) => (
            <div key={action}>
              <dt class="grow">{action}</dt>
              {keys.map((key) => (
                <dd key={key}>
                  <kbd>{key}</kbd>
                </dd>
              ))}
            </div>
          ))}
        </dl>
      </dialog>
    </>
  );
}
