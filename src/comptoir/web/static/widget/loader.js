// <script src="https://…/widget.js" data-project="default" async></script>
(() => {
  const script = document.currentScript;
  import(new URL('assets/widget/widget.js', script.src)).then((widget) => widget.start(script));
})();
