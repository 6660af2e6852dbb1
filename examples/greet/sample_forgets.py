print("Hello,", input("Who? "))
