"""Common given names. They settle doubtful cases such as "this is maria"; "my name is ..." needs no list."""

from telemetry.redaction.folding import words_of

GIVEN_NAMES = words_of("""aaron abby abdul abigail adam aditi aditya adrian adriana agnes ahmad ahmed aidan aisha
    ajay akash akira alan albert alberto alejandra alejandro alex alexander alexandra alexandre alexis alfonso ali
    alice alicia alison allison álvaro alyssa amanda amara amber amelia amélie amina amir amit amy ana anand ananya
    andre andrea andreas andrés andrew andy angela angelika anil anita anja anjali ann anna anne annie anthony
    antoine antonio april arjun arthur arun ashley ashok audrey aurélie austin ava barbara barry beatriz becky ben
    benjamin bernard bernd beth betty beverly bill billy birgit bob bobby bonnie brad bradley brandon brenda brett
    brian brigitte brittany bruce bruno bryan caitlin caleb cameron camila camille carl carla carlos carmen carol
    carolina caroline carolyn catherine cathy céline charles charlie charlotte chen cheryl chloe chris christian
    christina christine christoph christophe christopher cindy claire clara claudia colin connor craig cristina
    crystal cynthia dan dana daniel daniela danielle danny darren dave david dawn dean debbie deborah debra deepa
    deepak denise dennis derek diana diane diego dieter dirk divya dmitri dolores dominic donald donna doris
    dorothy doug douglas dylan eddie eduardo edward eleanor elena eli elijah elizabeth ella ellen élodie emilia
    émilie emily emma enrique eric erica erik erin esther ethan eugene eva evan evelyn fatima felipe felix fernanda
    fernando fiona florian frances francesca francisco françois françoise frank fred gabriel gabriela gabriele
    ganesh gary gaurav gemma geoff george gerald gina giovanni gloria gordon grace graham greg gregory guadalupe
    guillaume guillermo günter hana hannah hans harold harry hassan heather hector heike heinz helen helena helga
    helmut henri henry hiroshi holly howard hugo hussein ian ibrahim imran inés ingrid irene isaac isabel isabella
    isabelle ivan jack jackie jacob jacqueline jacques jaime jake jamal james jamie jan jane janet janice jared
    jasmine jason javier jay jean jeanne jeff jeffrey jen jenna jennifer jenny jens jeremy jerome jerry jesse
    jessica jesús jill jim jimmy joan joanna joanne joaquín jocelyn joe joel johann johanna johannes john johnny
    jon jonas jonathan jordan jorge josé joseph josh joshua joy joyce juan juana judith judy julia julian julie
    julien julio june jürgen justin jyoti karan karen karim karin karl kate katharina katherine kathleen kathryn
    kathy katie katrin kavita kayla keith kelly ken kenji kenneth kevin kim kimberly kiran klaus krishna kristen
    kumar kwame kyle lakshmi larry lars laura lauren laurent lawrence layla léa leah lee leila lena leo leon
    leonard leslie liam lily linda lindsay lisa liz logan lorena lori louis louise luc luca lucas lucía lucie lucy
    luis luisa lukas luke lydia lynn madison maggie mahesh manfred manish manoj manon manuel marc marco marcos
    marcus margaret maría mariam marie marilyn marina mario marion marisol mark markus marta martha martin martina
    mary maryam mason mateo mathieu matt matthew matthias maureen max maxime maya meena meera megan mei melanie
    melissa mia michael michel michelle miguel mike miriam mohamed mohammad mohammed mohan molly monica monika
    monique muhammad mukesh mustafa nadia nancy naomi natalia natalie natasha nathalie nathan neha neil nicholas
    nick nicolas nicole nikhil nina nisha noah nora norma olga oliver olivia olivier omar oscar owen pablo pamela
    paolo pascal pat patricia patrick paul paula pauline pedro peggy penny pete peter petra phil philip philippe
    pierre pilar pooja pradeep prakash priya priyanka rachel rafael rahul raj rajesh rakesh ralph ramesh ramón
    randy raquel raúl ravi ray raymond rebecca regina rekha renata renate rené renee ricardo richard rick rita rob
    robert roberto robin rocío rodrigo roger rohan rohit ron ronald rosa rose ross roy rubén ruby russell ruth ryan
    sabine sabrina sachin sally sam samantha samir samuel sandeep sandra sandrine sanjay santiago sara sarah scott
    sean sebastian sébastien sergei sergio shannon sharon shawn sheila shirley shreya silvia simon simone siobhan
    sneha sofía sonia sophia sophie stacy stanley stefan stefanie stella stéphane stephanie stephen steve steven
    stuart sue sunil sunita suresh susan susana susanne suzanne sven swati sylvie tamara tanya tara tariq ted
    teresa terry theo theresa thierry thomas tiffany tim timothy tina tobias todd tom tomás tommy tony tracy travis
    trevor tyler ursula uwe valentina valeria valerie vanessa varun vera veronica vicky victor victoria vijay
    vikram vincent vinod virginia vivek walter wanda wayne wei wendy werner will william wolfgang xavier yolanda
    yuki yusuf yves yvonne zach zachary zainab zara zoe अजय अमित अनिल अनीता अंजलि अर्जुन आदित्य दीपक गीता कविता
    मनोज मोहन नेहा पूजा प्रिया राहुल राज राजेश रमेश रवि रोहित संजय सीमा सुनील सुनीता सुरेश विजय विक्रम hope faith
    grant chase summer autumn hazel ivy iris jade pearl violet willow daisy poppy olive sage hunter cliff drew earl
    gene glen miles rod sandy skip wade abdullah abhishek adaeze addison aiden aiko aishwarya alana alberta alec
    alessandro alfie alma amal amrita anastasia anders andrei angelo angus anika ankit annette anton anya aoife
    archie aria ariana arnaud arnold asha asif astrid aubrey ayesha bailey baptiste beatrice bella bernadette
    bethany bharat bianca bilal blake brendan brianna bridget brooke bryce callum calvin carrie casey cassandra
    cecilia cedric celia cesar chad chelsea chiara chidi chinedu ciara clarence claude clifford clint cody colleen
    connie corey courtney curtis dakota dale damian damien dante daphne darius darnell darryl delia demetrius denis
    desmond devin devon dinesh dominique duncan dustin dwayne edgar edith edwin eileen elaine elias elise eliza
    elliot eloise elsa emeka emilio emmanuel ernest ernesto esteban ezra fabian fabio faisal farah farhan federico
    felicia finn francis franz freya gabrielle gail gareth gavin georgia geraldine gilbert gillian giulia giuseppe
    glenn gonzalo greta gustavo gwen hailey hamza harish harper harriet harvey hasan hayden hayley hilary hugh
    ignacio igor imani imogen irina isaiah isla ismael jada jamila janelle janine jasper jayden jeanette jillian
    jin joanie jody jolene josie juanita judd julius kai kaitlyn kamal kareem karina karthik katarzyna katelyn
    katya keisha kendra kenny kerry khalid kieran kirk kirsten kofi krista kristin kristina kurt kylie lana latoya
    leticia levi lewis lillian lionel lloyd lois lola lorenzo loretta lorraine luz lyle mackenzie madeline maeve
    magdalena malcolm malik mandy marcel marcia margot mariana marianne marisa marjorie marlon marvin matteo
    mauricio maurice maxine meghan melinda melvin mercedes meredith micah mikhail mila milan ming miranda mitch
    mitchell moira morgan nadine naveen neal nelson niamh nigel nikita nikolai nolan noor norman oleg omari orla
    paige parker paulo phoebe phyllis piotr pranav preeti quentin quinn rachael radha rajiv rashid reggie reza
    rhonda rhys ricky riley rishi roberta rodney roland ronnie rory rosalind rosemary rosie roxanne sadie salma
    salvador sana sasha saul selena serena seth shane shauna sheena shelby shelly sherry shruti sidney sonya
    spencer sylvia tabitha takeshi tammy tasha tatiana taylor terrence tess tessa thea toby tomasz tonya trent
    tricia trisha tristan troy tyrone uma vince vishal vivian vladimir warren wesley whitney yara yasmin yvette
    zack zane""")
PARTICLES = words_of("""de del la las los da di du le van von der den bin ibn al el d' l' mac mc st dos ní ó nic
    della dal ten ter abu bint""")
TITLES = words_of(
    "mr mrs ms miss mister señor señora señorita sr sra monsieur madame mme herr herrn frau shri श्री श्रीमती"
)
# Surnames that are everyday words too.
SURNAMES = words_of("""bell black brown chase cook day frank gold good grant green hall hill hope king little long
    love may miles price rich rose short silver small stone weeks white wood young archer baker banks barber berry
    bird bishop booth brewer bridges brooks burns bush butler carpenter carter cole cooper cross dean farmer fields
    finch fisher flowers ford foster fox frost fuller gates gray grey hale hardy hart hunt hunter knight lamb lane
    marsh marshall mason miller mills moody moon moore moss noble page palmer park parks payne porter potter powers
    reed rice rivers sharp shepherd smith snow sparks stark strong summers swift tanner taylor tucker turner wade
    walker walls ward warren waters weaver webb wells west wheeler winter winters wise wolf woods""")
