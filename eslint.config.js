import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: [".venv/", "dist/", "client_sdk/js/types/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message: "Users' text stays text: build elements instead." })),
      ],
    },
  },
  { files: ["client_sdk/js/src/**"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["server/**", "examples/**"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.mjs", "client_sdk/js/test/**"], languageOptions: { globals: globals.node } },
];
