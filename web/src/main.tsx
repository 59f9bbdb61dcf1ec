import { render } from "preact";
import { App } from "./app/App";
import { applyTheme } from "./app/Theme";
import { startRouter } from "./lib/router";
import "./styles/index.css";

applyTheme();
startRouter();
render(<App />, document.getElementById("app") ?? document.body);
