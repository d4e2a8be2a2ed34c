// A browser keeps a page whole for its Back button, which the next person at that browser can press.
addEventListener("pagehide", () => {
  for (const field of document.querySelectorAll("input[type=password]")) field.value = "";
  for (const button of document.querySelectorAll("button")) button.disabled = false;
});
