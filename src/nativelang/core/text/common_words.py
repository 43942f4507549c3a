"""The commonest words of some languages, written from grammar and not counted in any corpus."""

_LISTS = {
    "English": """
        a about above across after again against ago all almost along already also although always am among an
        and another any anyone anything are around as ask asked at away back bad be became because become been
        before behind being believe below best better between big both but buy by call came can cannot come
        coming could day days dear did different do does doing done down during each either else enough even
        ever every everybody everyone everything far feel few finally find first for found friend friends from
        get gets getting give go goes going gonna good got great had happy has have having he hello help her
        here hi him his home hope house how however i if important in instead into is it its just keep kind
        know last later learn least less let life like little live long look looking looks lot love made make
        makes making many may maybe me mean might money more most much must my myself near need never new next
        nice night no nobody not nothing now of off often oh old on once one only or other others our out over
        own people perhaps place please pretty put quite rather really right said same say says school see
        seems shall she should since so some someone something sometimes soon sorry still such sure take tell
        than thank thanks that the their them then there therefore these they thing things think this those
        though thought three through time to today together too took try two under until up upon us use used
        usually very want wanted was way we week well went were what when where whether which while who whole
        whose why will with within without work world would write yeah year years yes yet you your yours
        i'm i've i'll i'd it's he's she's that's there's you're we're they're don't doesn't didn't can't isn't
        wasn't won't dont im
    """,
    "German": """
        aber alle alles als also am an auch auf aus bei bin bis bist bitte da dann das dass dein deine dem den
        denn der des dich die diese dir doch du ein eine einem einen einer er es für ganz geht gibt gut habe
        haben hast hat hatte hier ich ihn ihnen ihr ihre im in ist ja jetzt kann kannst kein keine können
        liebe man mehr mein meine meinen mich mir mit möchte muss nach nicht noch nur oder schon sehr sein
        sich sie sind so über um und uns viel viele vom von vor war was weil wenn werden wie will wir wird wo
        zu zum zur
    """,
    "French": """
        a à ai alors as au aussi aux avec avez avoir beaucoup bien c'est ça car ce ces cette chez comme dans
        de des donc du elle en est et été être faire fait il ils j'ai je la le les leur lui ma mais me même
        mes moi mon ne nos notre nous on ont ou où par parce pas peu peut plus pour quand que qui sa sans se
        ses si son sont suis sur te tous tout très tu un une votre vous y
    """,
    "Spanish": """
        a al algo aquí así bien como con cuando de del desde donde el él ella ellos en entre era es ese eso
        esta está estaba este esto estoy fue gusta ha hace hacer has hay he la las le lo los más me mi mis
        mucho muy no nos o para pero por porque puede que qué quiero se ser si sin sobre son soy su sus
        también te tengo tiene todo todos tu un una y ya yo
    """,
    "Italian": """
        a abbiamo ad ai al alla anche che chi ci ciao come con cosa così da dal dei del della delle di dove e
        è ed era essere fare fatto gli grazie ha hai hanno ho i il in io la le lei lo loro lui ma me mi mia
        mio molto ne nel nella noi non o per perché più poi quando questa questo se sei sempre si siamo sono
        stato su sua suo te ti tu tua tuo tutti tutto un una
    """,
    "Portuguese": """
        a à agora ainda ao aos as até bem com como da das de depois do dos e é ela ele eles em entre era essa
        esse esta está este estou eu fazer foi há isso já mais mas me mesmo meu minha muito na não nas no nos
        nós o onde os ou para pela pelo pode por porque quando que são se sem ser seu só sou sua também tem
        tenho ter tudo um uma você
    """,
    "Dutch": """
        aan al als ben bij daar dan dat de deze die dit doen door dus een en er gaan geen goed haar had heb
        hebben heeft heel het hier hij hoe hun ik in is je jij kan kunnen maar me meer met mij mijn moet naar
        niet nog nu of om omdat ons ook op over te toch tot uit van veel voor waar want was wat we wel wij wil
        worden wordt ze zich zij zijn zo zou
    """,
    "Czech": """
        a aby ahoj ale ani asi až bude budu by bych byl byla bylo být co do i já jak jako je jeho jen jestli
        ještě jsem jsi jsme jsou jste k kde kdy když která které který má mám máš mě mi mít mně moc může my na
        ne nebo není o od po pro proto protože při s se si tak také taky tam tě ten ti to ty u už v vám ve
        velmi z za ze že
    """,
    "Polish": """
        a aby albo ale bardzo będzie bo by był była było być ci co czy dla do gdy gdzie go i ich ja jak jako
        jego jej jest jestem jeszcze jeśli już kiedy która które który lub ma mam mi mnie mój może my na nas
        nie o od on ona oraz po przez przy są się sobie tak także tam te tego ten też to tylko tym w we więc z
        za ze że żeby
    """,
    "Swedish": """
        alla allt är att av bara blir bra då där de dem den det detta dig din du efter eller en ett för från
        ha hade han har här hon hur i inte jag kan kommer man med men mig min mycket när nu och också om oss
        på så sig sin ska skulle som till upp ut vad var vara vi vill
    """,
}

COMMON_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
