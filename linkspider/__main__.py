from linkspider.cli import main

raise SystemExit(main())
