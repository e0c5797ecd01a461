from canvasbus_server.cli import main

main()
