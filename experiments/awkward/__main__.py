from experiments.awkward.fits import main

if __name__ == "__main__":
    main()
